using System.Runtime.InteropServices;

public record struct Summary(int Count, double Mean);

public static class Thermostat
{
    [DllImport("board", EntryPoint = "read_celsius")]
    static extern double ReadCelsius(int sensor);

    public static Summary Survey(ReadOnlySpan<byte> sensors)
    {
        double[] readings = [.. sensors.ToArray().Select(sensor => ReadCelsius(sensor))];
        return new(readings.Length, readings.Average());
    }

    public static string Advise(string room, double celsius) => $"{room}: {(celsius < 20 ? "heat" : "rest")} at {celsius:F1} °C";

    public static void RunAway()
    {
        while (true)
        {
            try { while (true) { } }
            catch { }
        }
    }
}
