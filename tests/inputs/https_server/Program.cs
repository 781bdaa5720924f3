// Kestrel with HTTPS and cookie authentication. Standard input has its key and its chain, in PEM, up to an empty line.
using System.Security.Claims;
using Microsoft.AspNetCore.Authentication;
using Microsoft.AspNetCore.Authentication.Cookies;

for (string? line; !string.IsNullOrEmpty(line = Console.ReadLine());) File.AppendAllText("/tmp/server.pem", line + "\n");

var builder = WebApplication.CreateBuilder([
    "--urls=https://0.0.0.0:443",
    "--Kestrel:Certificates:Default:Path=/tmp/server.pem",
    "--Kestrel:Certificates:Default:KeyPath=/tmp/server.pem",
]);
builder.Services.AddAuthorization().AddAuthentication().AddCookie(options => options.LoginPath = "/nobody");
var app = builder.Build();
app.MapGet("/", (HttpRequest request) => $"{request.Scheme} {request.Protocol}\n");
app.MapPost("/echo", (HttpContext context) => context.Request.Body.CopyToAsync(context.Response.Body));
app.MapGet("/enter/{name}", (HttpContext context, string name) => context.SignInAsync(
    new(new ClaimsIdentity([new(ClaimTypes.Name, name)], CookieAuthenticationDefaults.AuthenticationScheme))));
app.MapGet("/who", (ClaimsPrincipal user) => user.Identity!.Name).RequireAuthorization();
app.MapGet("/nobody", () => "nobody");
app.Run();
