"""The first paper's figures. `views` exports them."""
