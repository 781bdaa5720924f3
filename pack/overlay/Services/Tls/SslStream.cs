// `SslStream`, above the layer that calls OpenSSL. Its framing, options and callbacks are the class library's.

extern alias System_Net_Primitives;
extern alias System_Net_Security;

using System.Buffers.Binary;
using System_Net_Primitives::System.Security.Authentication;
using System_Net_Primitives::System.Security.Authentication.ExtendedProtection;
using System_Net_Security::System.Net;
using System_Net_Security::System.Net.Security;
using static Cilica.TlsService;
using Code = System_Net_Security::System.Net.SecurityStatusPalErrorCode;

namespace Cilica;

[Overrides(typeof(SslStreamPal))]
static class SslStreamPalOverrides
{
    public static ProtocolToken InitializeSecurityContext(
        ref SafeFreeCredentials? credentials, ref SafeDeleteSslContext? context, string? host,
        ReadOnlySpan<byte> records, out int consumed, SslAuthenticationOptions options)
    {
        consumed = records.Length;
        var connection = (TlsConnection)(context ??= TlsConnection.Open(options, host ?? ""));
        lock (connection)
        {
            long result = Handshake(connection.handle, records);
            var status = result < 0 ? connection.Failure(result) : new(result == 0 ? Code.ContinueNeeded : Code.OK);
            return connection.Output(status, TakeOutput(connection.handle, []));
        }
    }

    public static ProtocolToken AcceptSecurityContext(
        ref SafeFreeCredentials? credentials, ref SafeDeleteSslContext? context, ReadOnlySpan<byte> records,
        out int consumed, SslAuthenticationOptions options) =>
        InitializeSecurityContext(ref credentials, ref context, null, records, out consumed, options);

    public static ProtocolToken EncryptMessage(
        SafeDeleteSslContext context, ReadOnlyMemory<byte> bytes, int headerSize, int trailerSize)
    {
        var connection = (TlsConnection)context;
        lock (connection)
        {
            long length = Encrypt(connection.handle, bytes.Span);
            return connection.Output(length < 0 ? connection.Failure(length) : new(Code.OK), length);
        }
    }

    public static SecurityStatusPal DecryptMessage(
        SafeDeleteSslContext context, Span<byte> record, out int offset, out int count)
    {
        var connection = (TlsConnection)context;
        lock (connection)
        {
            long length = Decrypt(connection.handle, record);
            (offset, count) = (0, (int)Math.Max(0, length));
            if (length == -Closed) return new(Code.ContextExpired);
            return length >= 0 ? new(Code.OK) : connection.Failure(length);
        }
    }

    /// <summary>The library then takes one more step of the handshake, which gives it the alert to send.</summary>
    public static SecurityStatusPal ApplyShutdownToken(SafeDeleteSslContext context)
    {
        var connection = (TlsConnection)context;
        lock (connection)
            return ShutDown(connection.handle) is < 0 and var error ? connection.Failure(error) : new(Code.OK);
    }

    public static void QueryContextConnectionInfo(SafeDeleteSslContext context, ref SslConnectionInfo facts)
    {
        var connection = (TlsConnection)context;
        facts.Protocol = (int)(connection.Read(Fact.Version) is [3, 4] ? SslProtocols.Tls13 : SslProtocols.Tls12);
        facts.ApplicationProtocol = connection.Read(Fact.ApplicationProtocol) is [_, ..] name ? name : null;
        facts.MapCipherSuite((TlsCipherSuite)BinaryPrimitives.ReadUInt16BigEndian(connection.Read(Fact.CipherSuite)));
    }

    public static ChannelBinding? QueryContextChannelBinding(SafeDeleteSslContext context, ChannelBindingKind kind) =>
        kind == ChannelBindingKind.Endpoint
            ? EndpointChannelBindingToken.Build(context)
            : throw Unsupported.Because("Only the endpoint's channel binding is supported.");

    public static ProtocolToken Renegotiate(
        ref SafeFreeCredentials? credentials, ref SafeDeleteSslContext? context, SslAuthenticationOptions options) =>
        throw Unsupported.Because("A client's certificate can be asked for only in the handshake.");
}
