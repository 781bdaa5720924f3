public static class Greeter
{
    public static string Greet(string name) => $"greeter greets {name}";
}
