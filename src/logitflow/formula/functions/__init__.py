"""The functions that an expression may call. `basic.FUNCTIONS` lists them all."""
