"""The model file, and the named models and networks that earmark downloads and prepares."""
