"""Subsequence search in time series, against STUMPY, dtaidistance and the UCR Suite."""
