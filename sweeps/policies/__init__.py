"""Users' own policy functions: loading, checking and identifying them."""
