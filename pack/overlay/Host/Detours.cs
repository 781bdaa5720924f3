// Places where code that needs no operating system would ask one in passing.

extern alias System_Net_Primitives;
extern alias System_Private_Xml;

using Serialization = System_Private_Xml::System.Xml.Serialization;
using Sockets = System_Net_Primitives::System.Net.Sockets;

namespace Cilica;

/// <summary>A malformed IP address is reported with one of these inside.</summary>
[Overrides(typeof(Sockets.SocketException))]
static class SocketExceptionOverrides
{
    public static int GetNativeErrorForSocketError(Sockets.SocketError error) => (int)error;
}

[Overrides(typeof(System.Runtime.InteropServices.Marshal))]
static class SystemErrorOverrides
{
    public static string GetPInvokeErrorMessage(int error) => $"Unknown error {error}";
}

[Overrides(typeof(Serialization.TempAssembly))]
static class XmlSerializerOverrides
{
    /// <summary>The library would look on disk for a precompiled serializer.</summary>
    public static Assembly? LoadGeneratedAssembly(
        Type type, string? defaultNamespace, out Serialization.XmlSerializerImplementation? contract)
    {
        contract = null;
        return null;
    }
}
