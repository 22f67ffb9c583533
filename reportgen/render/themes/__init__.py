"""The look of the documents: the typeface, and the user's logo and templates."""
