// The elementary functions.

using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Cilica;

static partial class Native
{
    [MethodImpl(InternalCall)] public static extern double Acos(double x);
    [MethodImpl(InternalCall)] public static extern double Acosh(double x);
    [MethodImpl(InternalCall)] public static extern double Asin(double x);
    [MethodImpl(InternalCall)] public static extern double Asinh(double x);
    [MethodImpl(InternalCall)] public static extern double Atan(double x);
    [MethodImpl(InternalCall)] public static extern double Atanh(double x);
    [MethodImpl(InternalCall)] public static extern double Cbrt(double x);
    [MethodImpl(InternalCall)] public static extern double Cos(double x);
    [MethodImpl(InternalCall)] public static extern double Cosh(double x);
    [MethodImpl(InternalCall)] public static extern double Exp(double x);
    [MethodImpl(InternalCall)] public static extern double Log(double x);
    [MethodImpl(InternalCall)] public static extern double Log2(double x);
    [MethodImpl(InternalCall)] public static extern double Log10(double x);
    [MethodImpl(InternalCall)] public static extern double Sin(double x);
    [MethodImpl(InternalCall)] public static extern double Sinh(double x);
    [MethodImpl(InternalCall)] public static extern double Tan(double x);
    [MethodImpl(InternalCall)] public static extern double Tanh(double x);
    [MethodImpl(InternalCall)] public static extern double Atan2(double y, double x);
    [MethodImpl(InternalCall)] public static extern double Pow(double x, double y);
}
