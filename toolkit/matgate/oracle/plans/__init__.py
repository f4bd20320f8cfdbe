"""Data for any graph. A plan says what each input should be like, and the reference finds what is exact."""
