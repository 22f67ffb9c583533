"""The accuracy and the cost of the explanations."""
