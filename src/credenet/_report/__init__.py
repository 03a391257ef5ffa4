"""The report: one HTML file to hand on.

A `subject.Subject` goes in. `page` has each section turn it into the plain `parts`, which hold only
text and finished pictures, and `html` pours those through templates that escape everything.
"""
