"""Events that have an amount: what was spent or received, and how far, how long or how much something was done.

Each is read outward from its amount. The verb must be in the past, so a price, a plan or a budget is no event.
"""
