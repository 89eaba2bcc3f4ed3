"""One frame's forward product, residual and adjoint in a single read of its sampling vectors.

Each loop takes the inner products of four rows while it adds in the previous four, which are still
in cache. The four come from different quarters of the frame, so that the processor prefetches
four long streams. Rows past either end are stood in for by a valid row with a zero residual.
Complex arrays arrive as (real, imaginary) pairs.
"""

import numpy as np

from tensorsweep.algebra.compiled import kernel

_REORDER = {"reassoc", "contract", "nsz"}


@kernel(fastmath=_REORDER)
def real_kernel(
    rows: np.ndarray,
    x: np.ndarray,
    weight: np.ndarray,
    target: np.ndarray,
    z: np.ndarray,
    product: np.ndarray,
) -> None:
    """Set z = rows · x, and add rowsᵀ(weight · z − target · sign z) to `product`."""
    last, quarter = len(rows) - 1, (len(rows) + 3) // 4
    residual = np.zeros(4, rows.dtype)
    a0 = a1 = a2 = a3 = rows[0]
    for i in range(quarter + 1):
        b0, b1, b2, b3 = a0, a1, a2, a3
        a0, a1 = rows[min(i, last)], rows[min(i + quarter, last)]
        a2, a3 = rows[min(i + 2 * quarter, last)], rows[min(i + 3 * quarter, last)]
        r0, r1, r2, r3 = residual[0], residual[1], residual[2], residual[3]
        s0 = s1 = s2 = s3 = rows.dtype.type(0)
        for j in range(len(x)):
            s0 += a0[j] * x[j]
            s1 += a1[j] * x[j]
            s2 += a2[j] * x[j]
            s3 += a3[j] * x[j]
            product[j] += r0 * b0[j] + r1 * b1[j] + r2 * b2[j] + r3 * b3[j]
        residual[:] = 0
        for offset, value in enumerate((s0, s1, s2, s3)):
            row = i + offset * quarter
            if i < quarter and row <= last:
                z[row] = value
                residual[offset] = weight[row] * value - (-1 if value < 0 else 1) * target[row]


@kernel(fastmath=_REORDER)
def complex_kernel(
    rows: np.ndarray,
    x: np.ndarray,
    weight: np.ndarray,
    target: np.ndarray,
    z: np.ndarray,
    product: np.ndarray,
) -> None:
    """Set z = conj(rows) · x, and add rowsᵀ(weight · z − target · phase z) to `product`.

    As pairs, Re z is a real inner product with x, and Im z one with −jx.
    """
    last, quarter = len(rows) - 1, (len(rows) + 3) // 4
    rotated, quadrature = np.empty_like(product), np.zeros_like(product)
    for j in range(0, len(x), 2):
        rotated[j], rotated[j + 1] = x[j + 1], -x[j]
    residual = np.zeros((4, 2), rows.dtype)
    a0 = a1 = a2 = a3 = rows[0]
    for i in range(quarter + 1):
        b0, b1, b2, b3 = a0, a1, a2, a3
        a0, a1 = rows[min(i, last)], rows[min(i + quarter, last)]
        a2, a3 = rows[min(i + 2 * quarter, last)], rows[min(i + 3 * quarter, last)]
        r0, r1, r2, r3 = residual[0, 0], residual[1, 0], residual[2, 0], residual[3, 0]
        q0, q1, q2, q3 = residual[0, 1], residual[1, 1], residual[2, 1], residual[3, 1]
        s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = rows.dtype.type(0)
        for j in range(len(x)):
            s0, t0 = s0 + a0[j] * x[j], t0 + a0[j] * rotated[j]
            s1, t1 = s1 + a1[j] * x[j], t1 + a1[j] * rotated[j]
            s2, t2 = s2 + a2[j] * x[j], t2 + a2[j] * rotated[j]
            s3, t3 = s3 + a3[j] * x[j], t3 + a3[j] * rotated[j]
            c0, c1, c2, c3 = b0[j], b1[j], b2[j], b3[j]
            product[j] += r0 * c0 + r1 * c1 + r2 * c2 + r3 * c3
            quadrature[j] += q0 * c0 + q1 * c1 + q2 * c2 + q3 * c3
        residual[:] = 0
        for offset, (real, imag) in enumerate(((s0, t0), (s1, t1), (s2, t2), (s3, t3))):
            row = i + offset * quarter
            if i < quarter and row <= last:
                z[2 * row], z[2 * row + 1] = real, imag
                modulus = np.sqrt(np.float64(real) ** 2 + np.float64(imag) ** 2)
                cos, sin = (real / modulus, imag / modulus) if modulus > 0 else (1.0, 0.0)
                residual[offset, 0] = weight[row] * real - target[row] * cos
                residual[offset, 1] = weight[row] * imag - target[row] * sin
    for j in range(0, len(x), 2):
        product[j] -= quadrature[j + 1]
        product[j + 1] += quadrature[j]
