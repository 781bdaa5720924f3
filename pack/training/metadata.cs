// Reading an assembly's metadata, as analyzers, plug-in hosts and stack traces do.
#nullable enable
using System;
using System.Collections.Immutable;
using System.IO;
using System.Linq;
using System.Reflection.Metadata;
using System.Reflection.Metadata.Ecma335;
using System.Reflection.PortableExecutable;

// What runs only once is left out of the list.
for (var pass = 0; pass < 4; pass++)
{
    using var file = new PEReader(File.ReadAllBytes(typeof(Program).Assembly.Location).ToImmutableArray());
    MetadataReader reader = file.GetMetadataReader();
    var (copy, length) = (new MetadataBuilder(), 0);
    string Text(StringHandle name) => reader.StringComparer.Equals(name, "") ? "" : reader.GetString(name);
    void Read(BlobHandle handle)
    {
        BlobReader blob = reader.GetBlobReader(handle);
        length += (int)blob.ReadSignatureHeader().Kind;
        while (blob.RemainingBytes > 0 && blob.TryReadCompressedInteger(out int number)) length += number;
        copy.GetOrAddBlob(reader.GetBlobContent(handle));
    }
    void Inspect(CustomAttributeHandleCollection handles)
    {
        foreach (CustomAttribute attribute in handles.Select(reader.GetCustomAttribute))
            length += MetadataTokens.GetRowNumber(attribute.Constructor) + (int)attribute.Constructor.Kind + reader.GetBlobBytes(attribute.Value).Length;
    }
    void InspectParameters(GenericParameterHandleCollection handles)
    {
        foreach (GenericParameter parameter in handles.Select(reader.GetGenericParameter))
        {
            length += Text(parameter.Name).Length + (int)parameter.Attributes + parameter.Index;
            foreach (GenericParameterConstraintHandle handle in parameter.GetConstraints())
                length += MetadataTokens.GetToken(reader.GetGenericParameterConstraint(handle).Type);
            Inspect(parameter.GetCustomAttributes());
        }
    }

    foreach (TypeDefinitionHandle typeHandle in reader.TypeDefinitions)
    {
        TypeDefinition type = reader.GetTypeDefinition(typeHandle);
        length += Text(type.Namespace).Length + (int)type.Attributes + (int)type.BaseType.Kind + type.GetNestedTypes().Length;
        length += type.GetDeclaringType().IsNil ? type.GetLayout().Size : type.GetMethodImplementations().Count;
        copy.GetOrAddString(Text(type.Name));
        Inspect(type.GetCustomAttributes());
        InspectParameters(type.GetGenericParameters());
        foreach (InterfaceImplementationHandle handle in type.GetInterfaceImplementations())
            length += MetadataTokens.GetToken(reader.GetInterfaceImplementation(handle).Interface);
        foreach (FieldDefinitionHandle handle in type.GetFields())
        {
            FieldDefinition field = reader.GetFieldDefinition(handle);
            length += Text(field.Name).Length + (int)field.Attributes + (field.GetDefaultValue().IsNil ? 0 : 1);
            Read(field.Signature);
        }
        foreach (PropertyDefinitionHandle handle in type.GetProperties())
        {
            PropertyDefinition property = reader.GetPropertyDefinition(handle);
            length += Text(property.Name).Length + (int)property.Attributes + MetadataTokens.GetRowNumber(property.GetAccessors().Getter);
            Read(property.Signature);
        }
        foreach (MethodDefinitionHandle handle in type.GetMethods())
        {
            MethodDefinition method = reader.GetMethodDefinition(handle);
            length += Text(method.Name).Length + (int)method.Attributes + (int)method.ImplAttributes + MetadataTokens.GetRowNumber(method.GetDeclaringType());
            if (method.RelativeVirtualAddress != 0) length += file.GetMethodBody(method.RelativeVirtualAddress).GetILReader().Length;
            foreach (ParameterHandle parameterHandle in method.GetParameters())
            {
                Parameter parameter = reader.GetParameter(parameterHandle);
                length += Text(parameter.Name).Length + parameter.SequenceNumber + (int)parameter.Attributes;
                Inspect(parameter.GetCustomAttributes());
            }
            Inspect(method.GetCustomAttributes());
            InspectParameters(method.GetGenericParameters());
            Read(method.Signature);
        }
    }
    foreach (TypeReference type in reader.TypeReferences.Select(reader.GetTypeReference))
        length += Text(type.Namespace).Length + Text(type.Name).Length + (int)type.ResolutionScope.Kind;
    foreach (MemberReference member in reader.MemberReferences.Select(reader.GetMemberReference))
    {
        length += Text(member.Name).Length + (int)member.GetKind() + (int)member.Parent.Kind;
        if (member.Parent.Kind == HandleKind.TypeSpecification)
        {
            BlobReader blob = reader.GetBlobReader(reader.GetTypeSpecification((TypeSpecificationHandle)member.Parent).Signature);
            if (blob.ReadSignatureTypeCode() == SignatureTypeCode.GenericTypeInstance && blob.ReadSignatureTypeCode() == SignatureTypeCode.TypeHandle)
                length += MetadataTokens.GetToken(blob.ReadTypeHandle()) + blob.ReadCompressedInteger();
        }
        Read(member.Signature);
    }
    foreach (AssemblyReference assembly in reader.AssemblyReferences.Select(reader.GetAssemblyReference))
        length += Text(assembly.Name).Length + assembly.Version.Major + reader.GetBlobContent(assembly.PublicKeyOrToken).Length;

    copy.AddModule(0, copy.GetOrAddString("copy"), copy.GetOrAddGuid(Guid.Empty), default, default);
    var written = new BlobBuilder();
    new MetadataRootBuilder(copy).Serialize(written, 0, 0);
    Console.WriteLine($"{length} {written.ToArray().Length}");
}

sealed record Sample<T>(T Value, string? Name) : IComparable<Sample<T>> where T : IComparable<T>
{
    public const int Limit = 3;

    public int CompareTo(Sample<T>? other) => other is null ? Limit : Value.CompareTo(other.Value);
}
