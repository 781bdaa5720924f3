// test always jit: the folds of short vectors and of constant shuffles
// System.Numerics in hot loops. The numbers are small integers, so no rounding can differ between machines.
using System;
using System.Numerics;
using System.Runtime.Intrinsics;

var points = new Vector3[64];
for (int i = 0; i < points.Length; i++) points[i] = new(i % 5, i % 3 - 1, i % 7 - 3);
var (sum, wide, flat, lanes) = (Vector3.Zero, Vector4.Zero, Vector2.Zero, Vector128.Create(1, 2, 3, 4));
var turn = new Matrix4x4(0, 1, 0, 0, -1, 0, 0, 0, 0, 0, 1, 0, 2, 3, 4, 1);
for (int i = 0; i < 5000; i++)
{
    var (a, b) = (points[i % 64], points[i * 7 % 64]);
    sum += Vector3.Cross(a + b, b * 2) + Vector3.Transform(a, turn) * Vector3.Dot(a, b);
    wide += (a + Vector3.One).AsVector4() + new Vector4(a - b, 1) + Vector3.Max(a, b).AsVector128().AsVector4();
    flat += new Vector2(a.X, b.Z) - (a * b).AsVector2();
    lanes = Vector128.Shuffle(lanes, Vector128.Create(1, 2, 0, 3)) + Vector128.Shuffle(lanes, Vector128.Create(3, 9, -1, 4));
}
Console.WriteLine($"{sum} {wide} {flat} {lanes}");
