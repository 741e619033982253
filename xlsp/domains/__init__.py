"""What an application knows about its forms: how to execute and validate them."""
