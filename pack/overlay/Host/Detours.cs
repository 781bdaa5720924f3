// Places where code that needs no operating system would ask one in passing.

extern alias System_Private_Xml;

using Serialization = System_Private_Xml::System.Xml.Serialization;

namespace Cilica;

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
