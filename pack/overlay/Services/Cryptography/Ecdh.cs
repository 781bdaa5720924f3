// ECDH. The class library derives keys from the shared secret.

extern alias System_Security_Cryptography;

using System_Security_Cryptography::System.Security.Cryptography;

namespace Cilica;

[Overrides(typeof(ECDiffieHellman))]
static class EcdhOverrides
{
    public static ECDiffieHellman Create() => new ServiceEcdh();
    public static ECDiffieHellman Create(ECCurve curve) => CurveKeys.WithNewKey(new ServiceEcdh(), curve);
    public static ECDiffieHellman Create(ECParameters parameters) => CurveKeys.WithKey(new ServiceEcdh(), parameters);
}

sealed class ServiceEcdh : ECDiffieHellman
{
    readonly KeySlot slot;

    public ServiceEcdh()
    {
        (KeySizeValue, LegalKeySizesValue) = (CurveKeys.DefaultBits, CurveKeys.Sizes);
        slot = new(this, CurveKeys.Generate);
    }

    public override int KeySize { set => slot.Resize(value); }

    public override void GenerateKey(ECCurve curve) => slot.Set(CurveKeys.Generate(curve));
    public override void ImportParameters(ECParameters parameters) => slot.Set(CurveKeys.Import(parameters));
    public override ECParameters ExportParameters(bool isPrivate) => CurveKeys.Export(slot.Get(), isPrivate);
    public override ECParameters ExportExplicitParameters(bool isPrivate) =>
        throw new PlatformNotSupportedException(CurveKeys.NoExplicitCurves);
    protected override void Dispose(bool disposing) => slot.Dispose();

    public override ECDiffieHellmanPublicKey PublicKey => new Peer(ExportParameters(false));

    public override byte[] DeriveKeyMaterial(ECDiffieHellmanPublicKey otherPartyPublicKey) =>
        DeriveKeyFromHash(otherPartyPublicKey, HashAlgorithmName.SHA256, null, null);

    public override byte[] DeriveKeyFromHash(
        ECDiffieHellmanPublicKey otherPartyPublicKey, HashAlgorithmName hashAlgorithm, byte[]? before, byte[]? after)
    {
        ArgumentNullException.ThrowIfNull(otherPartyPublicKey);
        ArgumentException.ThrowIfNullOrEmpty(hashAlgorithm.Name, nameof(hashAlgorithm));
        return ECDiffieHellmanDerivation.DeriveKeyFromHash(otherPartyPublicKey, hashAlgorithm, before, after, Agree);
    }

    public override byte[] DeriveKeyFromHmac(
        ECDiffieHellmanPublicKey otherPartyPublicKey, HashAlgorithmName hashAlgorithm, byte[]? key, byte[]? before,
        byte[]? after)
    {
        ArgumentNullException.ThrowIfNull(otherPartyPublicKey);
        ArgumentException.ThrowIfNullOrEmpty(hashAlgorithm.Name, nameof(hashAlgorithm));
        return ECDiffieHellmanDerivation.DeriveKeyFromHmac(
            otherPartyPublicKey, hashAlgorithm, key, before, after, Agree);
    }

    public override byte[] DeriveKeyTls(ECDiffieHellmanPublicKey otherPartyPublicKey, byte[] prfLabel, byte[] prfSeed)
    {
        ArgumentNullException.ThrowIfNull(otherPartyPublicKey);
        ArgumentNullException.ThrowIfNull(prfLabel);
        ArgumentNullException.ThrowIfNull(prfSeed);
        return ECDiffieHellmanDerivation.DeriveKeyTls(otherPartyPublicKey, prfLabel, prfSeed, Agree);
    }

    public override byte[] DeriveRawSecretAgreement(ECDiffieHellmanPublicKey otherPartyPublicKey) =>
        Agree(otherPartyPublicKey, null)!;

    /// <summary>Gives the shared secret to the hasher, or else to the caller.</summary>
    byte[]? Agree(ECDiffieHellmanPublicKey otherPartyPublicKey, IncrementalHash? hasher)
    {
        ArgumentNullException.ThrowIfNull(otherPartyPublicKey);
        KeyHandle key = slot.Get();
        ECParameters peer = otherPartyPublicKey.ExportParameters();
        peer.Validate();
        if (CurveKeys.Bits(peer.Curve) != key.Bits)
            throw new ArgumentException("Both keys must be on the same curve.", nameof(otherPartyPublicKey));
        using Secret secret = new(stackalloc byte[key.Width]);
        key.Check(
            CryptographyService.Agree(key.handle, CurveKeys.Encode(peer.Q, key.Width), secret.Bytes),
            "The other party's point is not on the curve.");
        hasher?.AppendData(secret.Bytes);
        return hasher is null ? secret.Bytes.ToArray() : null;
    }

    sealed class Peer(ECParameters parameters) : ECDiffieHellmanPublicKey
    {
        public override ECParameters ExportParameters() =>
            parameters with { Q = new() { X = [.. parameters.Q.X!], Y = [.. parameters.Q.Y!] } };

        public override ECParameters ExportExplicitParameters() =>
            throw new PlatformNotSupportedException(CurveKeys.NoExplicitCurves);

#pragma warning disable CS0672 // They are obsolete, and throw on Linux too.
        public override byte[] ToByteArray() => throw new PlatformNotSupportedException("ToByteArray needs Windows.");
        public override string ToXmlString() => throw new PlatformNotSupportedException("ToXmlString needs Windows.");
#pragma warning restore CS0672
    }
}
