"""Every method on every set, and the claims of the talks that describe them."""
