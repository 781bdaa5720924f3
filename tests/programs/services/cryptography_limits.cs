// What stock .NET does and this refuses. The reasons go to standard error, and only the end is compared.
// test stderr: small key: Specified key is not a valid size
// test stderr: large key: An RSA key must have 1024 to 8192 bits, and this has 8200.
// test stderr: large exponent: The parameters are not those of a valid key.
// test stderr: other curve: The curve '1.3.36.3.3.2.8.1.1.7' is not supported
// test stderr: explicit curve: A curve's explicit parameters are not supported
// test stderr: iterations: PBKDF2 is limited to 16,777,216 iterations
using System.Security.Cryptography;

Attempt("small key", () => RSA.Create(512));
Attempt("large key", () => RSA.Create(new RSAParameters { Modulus = Ones(1025), Exponent = [3] }));
Attempt("large exponent", () => RSA.Create(new RSAParameters { Modulus = Ones(256), Exponent = Ones(5) }));
Attempt("other curve", () => ECDsa.Create(ECCurve.NamedCurves.brainpoolP256r1));
Attempt("explicit curve", () => ECDsa.Create().ExportExplicitParameters(false));
Attempt("iterations", () => Rfc2898DeriveBytes.Pbkdf2("a"u8, "b"u8, (1 << 23) + 1, HashAlgorithmName.SHA1, 21));
Console.WriteLine("carried on");

static byte[] Ones(int length) => [.. Enumerable.Repeat((byte)255, length)];

static void Attempt(string what, Func<object> action)
{
    try { action(); }
    catch (Exception error) { Console.Error.WriteLine($"{what}: {error.Message}"); }
}
