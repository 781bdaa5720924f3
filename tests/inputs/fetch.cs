// Fetches each path from the server that the first argument names, and describes the reply.
using System.Net;
using System.Net.Http;
using System.Net.Sockets;

var handler = new SocketsHttpHandler { AutomaticDecompression = DecompressionMethods.GZip };
using var client = new HttpClient(handler) { BaseAddress = new(args[0]), Timeout = TimeSpan.FromMinutes(5) };
foreach (string path in args[1..])
{
    using HttpResponseMessage reply = await Get(path);
    byte[] body = await reply.Content.ReadAsByteArrayAsync();
    ulong hash = body.Aggregate(0UL, (hash, next) => hash * 31 + next);
    Console.WriteLine(
        $"{reply.RequestMessage!.RequestUri!.AbsolutePath}: {reply.StatusCode} " +
        $"from {reply.Headers.Server.First().Product!.Name}, " +
        $"{(reply.Headers.TransferEncodingChunked == true ? "chunked" : "whole")}, {body.Length} bytes, hash {hash}");
}

// The program may be running before the machine has an address.
async Task<HttpResponseMessage> Get(string path)
{
    while (true)
    {
        try { return await client.GetAsync(path); }
        catch (HttpRequestException error)
            when (error.InnerException is SocketException { SocketErrorCode: SocketError.NetworkUnreachable })
        {
            await Task.Delay(100);
        }
    }
}
