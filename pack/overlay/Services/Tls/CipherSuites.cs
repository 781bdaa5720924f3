extern alias System_Net_Security;

using System_Net_Security::System.Net.Security;
using static System_Net_Security::System.Net.Security.TlsCipherSuite;

namespace Cilica;

static class CipherSuites
{
    /// <summary>ChaCha20 comes first, since a Pi 4 has no instructions for AES.</summary>
    public static readonly TlsCipherSuite[] Supported =
    [
        TLS_CHACHA20_POLY1305_SHA256,
        TLS_AES_128_GCM_SHA256,
        TLS_AES_256_GCM_SHA384,
        TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256,
        TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256,
        TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,
        TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,
        TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,
        TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,
    ];

    public static ushort[] Allowed(CipherSuitesPolicy? policy) =>
        Array.ConvertAll(policy == null ? Supported : [.. policy.AllowedCipherSuites], suite => (ushort)suite);
}

[Overrides(typeof(CipherSuitesPolicyPal))]
static class CipherSuitePolicyOverrides
{
    /// <summary>Leaves out those that are not supported, as .NET does.</summary>
    public static void Constructor(CipherSuitesPolicyPal self, IEnumerable<TlsCipherSuite> allowed) =>
        self._tlsCipherSuites = new List<TlsCipherSuite>(allowed).FindAll(it => CipherSuites.Supported.Contains(it));
}
