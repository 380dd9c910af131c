"""Local speaker activity, and the splitting of speech into single-speaker segments."""
