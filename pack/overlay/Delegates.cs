namespace Cilica;

static class Delegates
{
    public static void Bind(Delegate self, object? target, nint method) => Native.BindDelegate(self, target, method);
}
