// The functions that .NET takes from the C library. Lowering turns the rest of Math's natives into instructions.

namespace Cilica;

[Overrides(typeof(Math))]
static unsafe class MathOverrides
{
    public static double Acos(double x) => Native.Acos(x);
    public static double Acosh(double x) => Native.Acosh(x);
    public static double Asin(double x) => Native.Asin(x);
    public static double Asinh(double x) => Native.Asinh(x);
    public static double Atan(double x) => Native.Atan(x);
    public static double Atanh(double x) => Native.Atanh(x);
    public static double Cbrt(double x) => Native.Cbrt(x);
    public static double Cos(double x) => Native.Cos(x);
    public static double Cosh(double x) => Native.Cosh(x);
    public static double Exp(double x) => Native.Exp(x);
    public static double Log(double x) => Native.Log(x);
    public static double Log2(double x) => Native.Log2(x);
    public static double Log10(double x) => Native.Log10(x);
    public static double Sin(double x) => Native.Sin(x);
    public static double Sinh(double x) => Native.Sinh(x);
    public static double Tan(double x) => Native.Tan(x);
    public static double Tanh(double x) => Native.Tanh(x);
    public static double Atan2(double y, double x) => Native.Atan2(y, x);
    public static double Pow(double x, double y) => Native.Pow(x, y);
    public static double Truncate(double x) => x < 0 ? Math.Ceiling(x) : Math.Floor(x);
    public static (double, double) SinCos(double x) => (Native.Sin(x), Native.Cos(x));

    public static double ModF(double x, double* whole)
    {
        *whole = Truncate(x);
        return Math.CopySign(double.IsInfinity(x) ? 0 : x - *whole, x);
    }
}

/// <summary>Rounding the double result gives the nearest float in all but very rare cases.</summary>
[Overrides(typeof(MathF))]
static unsafe class MathFOverrides
{
    public static float Acos(float x) => (float)Native.Acos(x);
    public static float Acosh(float x) => (float)Native.Acosh(x);
    public static float Asin(float x) => (float)Native.Asin(x);
    public static float Asinh(float x) => (float)Native.Asinh(x);
    public static float Atan(float x) => (float)Native.Atan(x);
    public static float Atanh(float x) => (float)Native.Atanh(x);
    public static float Cbrt(float x) => (float)Native.Cbrt(x);
    public static float Cos(float x) => (float)Native.Cos(x);
    public static float Cosh(float x) => (float)Native.Cosh(x);
    public static float Exp(float x) => (float)Native.Exp(x);
    public static float Log(float x) => (float)Native.Log(x);
    public static float Log2(float x) => (float)Native.Log2(x);
    public static float Log10(float x) => (float)Native.Log10(x);
    public static float Sin(float x) => (float)Native.Sin(x);
    public static float Sinh(float x) => (float)Native.Sinh(x);
    public static float Tan(float x) => (float)Native.Tan(x);
    public static float Tanh(float x) => (float)Native.Tanh(x);
    public static float Atan2(float y, float x) => (float)Native.Atan2(y, x);
    public static float Pow(float x, float y) => (float)Native.Pow(x, y);
    public static float Truncate(float x) => x < 0 ? MathF.Ceiling(x) : MathF.Floor(x);
    public static (float, float) SinCos(float x) => (Sin(x), Cos(x));

    public static float ModF(float x, float* whole)
    {
        *whole = Truncate(x);
        return MathF.CopySign(float.IsInfinity(x) ? 0 : x - *whole, x);
    }
}
