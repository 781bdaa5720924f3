// The project of `dotnet new web`, with two more routes for bulk transfers. `cargo xtask bench web` is its client.
using System.IO.Pipelines;

WebApplication app = WebApplication.CreateBuilder(args).Build();
byte[] block = new byte[64 * 1024];

app.MapGet("/", () => "Hello World!");

app.MapGet("/bytes/{count}", async (int count, HttpResponse response) =>
{
    response.ContentLength = count;
    for (; count > 0; count -= block.Length)
        await response.Body.WriteAsync(block.AsMemory(0, Math.Min(count, block.Length)));
});

app.MapPut("/bytes", async (PipeReader body) =>
{
    for (long count = 0; ;)
    {
        ReadResult read = await body.ReadAsync();
        count += read.Buffer.Length;
        body.AdvanceTo(read.Buffer.End);
        if (read.IsCompleted) return count.ToString();
    }
});

app.Run();
