"""Arithmetic that gives the same bits on every machine.

IEEE 754 fixes the results of +, -, *, /, the square root and the fused multiply-add. It leaves open the order
of a sum, whether a compiler fuses a product with a sum, and the last digits of BLAS, LAPACK and libm. What is
here uses only the fixed operations, in an order that the source spells out.

Of numpy, the elementwise + - * / and sqrt are as safe, and so are `sum`, `mean` and `std`. These are not:
`@`, `einsum`, `linalg`, `exp`, `log`, and any power but the square of an array.
"""
