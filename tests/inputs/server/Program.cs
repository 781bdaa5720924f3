// What curl, wrk and a WebSocket client talk to.
using System.Net.WebSockets;
using Microsoft.AspNetCore.Connections;
using Microsoft.AspNetCore.Mvc;

int connections = 0, mostConnections = 0;
byte[] blob = [];

WebApplicationBuilder builder = WebApplication.CreateBuilder(args);
builder.Services.AddResponseCompression().AddControllers();
builder.WebHost.ConfigureKestrel(kestrel =>
{
    // An emulator on a busy machine can stall for longer than Kestrel would wait.
    kestrel.Limits.MinRequestBodyDataRate = kestrel.Limits.MinResponseDataRate = null;
    kestrel.Limits.KeepAliveTimeout = kestrel.Limits.RequestHeadersTimeout = TimeSpan.FromMinutes(30);
    kestrel.ConfigureEndpointDefaults(endpoint => endpoint.Use(async (connection, next) =>
    {
        int now = Interlocked.Increment(ref connections);
        lock (builder) mostConnections = Math.Max(mostConnections, now);
        try { await next(); }
        finally { Interlocked.Decrement(ref connections); }
    }));
});

WebApplication app = builder.Build();
app.UseResponseCompression().UseStaticFiles().UseWebSockets();
app.MapControllers();
app.MapGet("/plaintext", () => "Hello, World!");
app.MapGet("/most-connections", () => mostConnections);
app.MapGet("/blob", () => Results.Bytes(blob));

app.MapPut("/blob", async (HttpRequest request) =>
{
    blob = new byte[request.ContentLength ?? 0];
    await request.Body.ReadExactlyAsync(blob);
    return blob.Length.ToString();
});

app.MapGet("/collect", async () =>
{
    while (Volatile.Read(ref connections) > 1) await Task.Delay(10);
    GC.Collect();
    GC.WaitForPendingFinalizers();
    GC.Collect(GC.MaxGeneration, GCCollectionMode.Aggressive, blocking: true, compacting: true);
    return $"heap {Environment.WorkingSet}, {ThreadPool.ThreadCount} workers, {System.Runtime.JitInfo.GetCompiledMethodCount()} compilations";
});

app.Map("/echo", async (HttpContext context) =>
{
    var options = new WebSocketAcceptContext { DangerousEnableCompression = true };
    using WebSocket socket = await context.WebSockets.AcceptWebSocketAsync(options);
    byte[] buffer = new byte[16 * 1024];
    while (await socket.ReceiveAsync(buffer, default) is { MessageType: not WebSocketMessageType.Close } part)
        await socket.SendAsync(buffer.AsMemory(0, part.Count), part.MessageType, part.EndOfMessage, default);
    await socket.CloseAsync(WebSocketCloseStatus.NormalClosure, "done", default);
});

app.Run();

public record Question(int[] Terms);

[ApiController, Route("sums")]
public class SumsController : ControllerBase
{
    [HttpPost]
    public IActionResult Add(Question question) => Ok(new { Total = question.Terms.Sum() });
}
