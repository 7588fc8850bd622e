"""What a column's type does not say: whether it holds people or accounts, or amounts as text."""
