"""All contact with WeasyPrint."""
