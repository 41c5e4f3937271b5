"""Cases that are replayed on scratch copies, and the sample workspace that the shipped ones use."""
