"""The figures of the study across languages. `views` exports them."""
