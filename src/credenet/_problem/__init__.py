"""What a fit is asked: the rows, how they are related and measured, and the arguments."""
