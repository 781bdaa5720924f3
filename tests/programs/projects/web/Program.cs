// test gap: MakeGeneric
// test long --mode aot-only -X aot.record=trial: aot.methods > 0, interp.methods == 0
// Kestrel with minimal APIs, a controller, static files, compression and WebSockets, asked by HttpClient on loopback.
using System.Diagnostics;
using System.Net;
using System.Net.WebSockets;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using Microsoft.AspNetCore.Mvc;

var builder = WebApplication.CreateBuilder(new WebApplicationOptions { ContentRootPath = AppContext.BaseDirectory });
builder.Logging.ClearProviders();
builder.Services.AddResponseCompression().AddControllers();
await using var app = builder.Build();
app.Urls.Add("http://127.0.0.1:0");
app.UseResponseCompression().UseDefaultFiles().UseStaticFiles().UseWebSockets();
app.MapGet("/double/{number:int}", (int number) => new Reading("doubled", 2 * number));
app.MapGet("/long", () => new string('x', 100_000));
app.Map("/socket", async (HttpContext context) =>
{
    using var socket = await context.WebSockets.AcceptWebSocketAsync();
    await socket.CloseAsync(WebSocketCloseStatus.NormalClosure, "goodbye", default);
});
app.MapControllers();
await app.StartAsync();

using var client = new HttpClient(new SocketsHttpHandler { UseProxy = false }) { BaseAddress = new(app.Urls.Single()) };
client.Timeout = Timeout.InfiniteTimeSpan;
Console.WriteLine(await client.GetStringAsync("/double/21"));
Console.Write(await client.GetStringAsync("/"));
Console.WriteLine((await client.GetAsync("/double/x")).StatusCode);
Console.WriteLine(await (await client.PostAsJsonAsync("/readings", new Reading("heat", 7))).Content.ReadAsStringAsync());
Console.WriteLine((await client.PostAsync("/readings", JsonContent.Create("no reading"))).StatusCode);
var compressed = await client.SendAsync(new(HttpMethod.Get, "/long") { Headers = { { "Accept-Encoding", "br" } } });
Console.WriteLine($"{compressed.Content.Headers.ContentEncoding.Single()} {compressed.Content.Headers.ContentLength < 1000}");

using var socket = new ClientWebSocket();
await socket.ConnectAsync(new(app.Urls.Single().Replace("http", "ws") + "/socket"), client, default);
Console.WriteLine((await socket.ReceiveAsync(new byte[1], default)).CloseStatusDescription);
await socket.CloseAsync(WebSocketCloseStatus.NormalClosure, null, default);
await app.StopAsync();

// Dependency injection emits a service's factory in the background, once the service has been asked for twice.
using var services = new ServiceCollection().AddTransient<Witness>().AddScoped<List<int>>(_ => [7]).BuildServiceProvider();
using var scope = services.CreateScope();
while (RuntimeFeature.IsDynamicCodeCompiled && scope.ServiceProvider.GetRequiredService<Witness>().Maker is not DynamicMethod)
    await Task.Delay(10);
Console.WriteLine(scope.ServiceProvider.GetRequiredService<Witness>().Numbers.Single());

public class Witness(List<int> numbers)
{
    public readonly List<int> Numbers = numbers;
    public readonly object? Maker = new StackTrace().GetFrames().Select(frame => frame.GetMethod()).FirstOrDefault(method => method?.Name == "ResolveService" && method.DeclaringType is null);
}

public record Reading(string Name, int Value);

[ApiController, Route("readings")]
public class ReadingsController : ControllerBase
{
    [HttpPost]
    public ActionResult<Reading> Post(Reading reading) => reading with { Value = reading.Value + 1 };
}
