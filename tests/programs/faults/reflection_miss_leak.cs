// Looks up members by names that do not exist, as a command dispatcher fed by its user would.
// test skip gc-stress jit-gc-stress all-stress aot-only-gc-stress: each of its many look-ups allocates
using System.Reflection;

const BindingFlags AnyCase = BindingFlags.Public | BindingFlags.Instance | BindingFlags.IgnoreCase;
for (int i = 0; i < 20_000; i++)
{
    MemberInfo found = i % 2 == 0 ? typeof(Commands).GetMethod("command" + i) : typeof(Commands).GetProperty("setting" + i, AnyCase);
    if (found is not null) Console.WriteLine($"found {found}");
}
if (typeof(Commands).GetMethod("Start") is null || typeof(Commands).GetProperty("sPEED", AnyCase) is null) Console.WriteLine("lost a member");
long retained = GC.GetTotalMemory(true);
Console.WriteLine(retained < 1 << 20 ? "under 1 MB retained" : $"{retained >> 10} KB retained");

class Commands
{
    public int Speed => 0;
    public void Start() { }
}
