"""A pile as a fold over its looks in the order of their capture: which logs it holds, and what has become of them."""
