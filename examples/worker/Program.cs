// A service on the Generic Host. Run it twice, and stop it with Ctrl-C:
//
//   cargo xtask qemu examples/worker --disk worker.img --env TZ=Europe/Paris

using Microsoft.Extensions.Options;

HostApplicationBuilder builder = Host.CreateApplicationBuilder(args);
builder.Services.Configure<HeartbeatOptions>(builder.Configuration.GetSection("Heartbeat"));
builder.Services.AddHostedService<Heartbeat>();
builder.Build().Run();

sealed class HeartbeatOptions
{
    public string LogFile { get; set; } = "heartbeat.log";
    public TimeSpan Interval { get; set; } = TimeSpan.FromMinutes(1);
    public string Message { get; set; } = "";
}

sealed class Heartbeat(IOptionsMonitor<HeartbeatOptions> options, ILogger<Heartbeat> logger) : BackgroundService
{
    protected override async Task ExecuteAsync(CancellationToken stopping)
    {
        var file = new FileInfo(options.CurrentValue.LogFile);
        file.Directory!.Create();
        int earlier = file.Exists ? File.ReadLines(file.FullName).Count() : 0;
        logger.LogInformation("{File} has {Count} lines from earlier runs", file.FullName, earlier);

        await using StreamWriter log = file.AppendText();
        log.AutoFlush = true;
        while (!stopping.IsCancellationRequested)
        {
            // A change to appsettings.json shows here at once.
            HeartbeatOptions current = options.CurrentValue;
            await log.WriteLineAsync($"{DateTimeOffset.Now:yyyy-MM-dd HH:mm:ss zzz} {current.Message}");
            logger.LogInformation("{Message}", current.Message);
            await Task.Delay(current.Interval, stopping).ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
        }
        await log.WriteLineAsync($"{DateTimeOffset.Now:yyyy-MM-dd HH:mm:ss zzz} Stopped");
    }
}
