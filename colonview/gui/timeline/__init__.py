"""The bands under the picture."""
