// A thermometer's readings, as a page at / and as JSON at /readings. Run it, and open http://localhost:8080:
//
//   cargo xtask qemu examples/web --publish 8080:80 -- --urls 'http://*:80'
//
// QEMU's `virt` has no I2C bus, so this thermometer is simulated. examples/thermometer.cs reads a real one.

WebApplicationBuilder builder = WebApplication.CreateBuilder(args);
builder.Services.AddSingleton<Thermometer>();
builder.Services.AddHostedService(services => services.GetRequiredService<Thermometer>());

WebApplication app = builder.Build();
app.MapGet("/readings", (Thermometer thermometer) => thermometer.Readings);
app.MapGet("/", (Thermometer thermometer) => Results.Content(Page(thermometer.Readings), "text/html; charset=utf-8"));
app.Run();

static string Page(IEnumerable<Reading> readings) => $"""
    <!doctype html>
    <title>Thermometer</title>
    <meta http-equiv="refresh" content="2">
    <h1>A simulated thermometer</h1>
    <table>
    {string.Join('\n', readings.Select(it => $"<tr><td>{it.Time:HH:mm:ss}</td><td>{it.Celsius:F2} °C</td></tr>"))}
    </table>
    """;

record Reading(DateTimeOffset Time, double Celsius);

sealed class Thermometer : BackgroundService
{
    const int Kept = 20;

    volatile Reading[] readings = [];

    /// <summary>The newest comes first.</summary>
    public IReadOnlyList<Reading> Readings => readings;

    protected override async Task ExecuteAsync(CancellationToken stopping)
    {
        using var timer = new PeriodicTimer(TimeSpan.FromSeconds(1));
        do readings = [new(DateTimeOffset.Now, ReadCelsius()), .. readings.Take(Kept - 1)];
        while (await timer.WaitForNextTickAsync(stopping));
    }

    static double ReadCelsius() => Math.Round(21 + Math.Sin(Environment.TickCount64 / 30_000.0), 2);
}
