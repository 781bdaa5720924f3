public static class PlugIn
{
    static int calls;

    public static string Run() => $"{Helper.Power()} {++calls}";
}
