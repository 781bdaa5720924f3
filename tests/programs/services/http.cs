// HttpClient and ClientWebSocket against HttpListener, on loopback.
using System.IO.Compression;
using System.Net;
using System.Net.Sockets;
using System.Net.WebSockets;
using System.Text;

var probe = new TcpListener(IPAddress.Loopback, 0);
probe.Start();
string authority = probe.LocalEndpoint.ToString()!;
probe.Stop();

using var listener = new HttpListener { Prefixes = { $"http://{authority}/" } };
listener.Start();
var serving = Task.Run(async () =>
{
    for (int count = 0; count < 4; count++) await Serve(await listener.GetContextAsync());
});

using var client = new HttpClient(new SocketsHttpHandler { AutomaticDecompression = DecompressionMethods.All, UseProxy = false });
client.BaseAddress = new($"http://{authority}");
Console.WriteLine(await client.GetStringAsync("/zipped"));
var echo = await client.PostAsync("/echo", new StringContent(new string('x', 200_000)));
Console.WriteLine($"{echo.StatusCode} {(await echo.Content.ReadAsStringAsync()).Length}");
Console.WriteLine(client.Send(new(HttpMethod.Get, "/missing")).StatusCode);

using var socket = new ClientWebSocket { Options = { Proxy = null } };
await socket.ConnectAsync(new($"ws://{authority}/socket"), default);
await socket.SendAsync("hello"u8.ToArray(), WebSocketMessageType.Text, true, default);
var answer = new byte[16];
Console.WriteLine(Encoding.UTF8.GetString(answer, 0, (await socket.ReceiveAsync(answer, default)).Count));
await socket.CloseAsync(WebSocketCloseStatus.NormalClosure, "done", default);
Console.WriteLine(socket.State);
await serving;

listener.Stop();
try { await new HttpClient().GetAsync($"http://{authority}/"); }
catch (HttpRequestException exception) { Console.WriteLine(exception.HttpRequestError); }

static async Task Serve(HttpListenerContext context)
{
    var response = context.Response;
    switch (context.Request.Url!.AbsolutePath)
    {
        case "/zipped":
            response.AddHeader("Content-Encoding", "gzip");
            using (var zipped = new GZipStream(response.OutputStream, CompressionLevel.Fastest, true)) zipped.Write("unzipped"u8);
            break;
        case "/echo":
            var body = new MemoryStream();
            await context.Request.InputStream.CopyToAsync(body);
            await response.OutputStream.WriteAsync(body.ToArray());
            break;
        case "/socket":
            var socket = (await context.AcceptWebSocketAsync(null)).WebSocket;
            var buffer = new byte[16];
            int count = (await socket.ReceiveAsync(buffer, default)).Count;
            await socket.SendAsync(buffer[..count].Reverse().ToArray(), WebSocketMessageType.Text, true, default);
            await socket.ReceiveAsync(buffer, default);
            await socket.CloseOutputAsync(WebSocketCloseStatus.NormalClosure, null, default);
            return;
        default:
            response.StatusCode = 404;
            break;
    }
    response.Close();
}
