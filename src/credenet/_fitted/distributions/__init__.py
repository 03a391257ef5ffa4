"""The predictive distributions that users get, and the numerics behind them."""
