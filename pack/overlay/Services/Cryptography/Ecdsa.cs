// ECDSA. The base class hashes, and converts signatures to and from DER.

extern alias System_Security_Cryptography;

using System_Security_Cryptography::System.Security.Cryptography;

namespace Cilica;

[Overrides(typeof(ECDsa))]
static class EcdsaOverrides
{
    public static ECDsa Create() => new ServiceEcdsa();
    public static ECDsa Create(ECCurve curve) => CurveKeys.WithNewKey(new ServiceEcdsa(), curve);
    public static ECDsa Create(ECParameters parameters) => CurveKeys.WithKey(new ServiceEcdsa(), parameters);
}

sealed class ServiceEcdsa : ECDsa
{
    readonly KeySlot slot;

    public ServiceEcdsa()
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

    public override byte[] SignHash(byte[] hash)
    {
        ArgumentNullException.ThrowIfNull(hash);
        KeyHandle key = slot.Get();
        byte[] signature = new byte[2 * key.Width];
        key.Check(CryptographyService.EcdsaSign(key.handle, hash, signature));
        return signature;
    }

    public override bool VerifyHash(byte[] hash, byte[] signature)
    {
        ArgumentNullException.ThrowIfNull(hash);
        ArgumentNullException.ThrowIfNull(signature);
        KeyHandle key = slot.Get();
        return key.Check(CryptographyService.EcdsaVerify(key.handle, hash, signature)) == 1;
    }
}
