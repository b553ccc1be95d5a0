#include "server/auth/certificate.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "server/auth/files.h"

namespace fleetloc::server {
namespace {

template <auto Free>
struct Freer {
  void operator()(auto* pointer) const { Free(pointer); }
};
using X509Pointer = std::unique_ptr<X509, Freer<X509_free>>;
using KeyPointer = std::unique_ptr<EVP_PKEY, Freer<EVP_PKEY_free>>;
using BioPointer = std::unique_ptr<BIO, Freer<BIO_free>>;

constexpr int kValidDays = 3650;

bool IsIpAddress(const std::string& host) {
  return std::unique_ptr<ASN1_OCTET_STRING, Freer<ASN1_OCTET_STRING_free>>(
             a2i_IPADDRESS(host.c_str())) != nullptr;
}

absl::StatusOr<std::string> AlternativeNames(const std::vector<std::string>& hosts) {
  const auto in_host_name = [](char letter) {
    return absl::ascii_isalnum(letter) || absl::StrContains("-._*", letter);
  };
  std::string names = "DNS:localhost,IP:127.0.0.1,IP:::1";
  for (const std::string& host : hosts) {
    if (!IsIpAddress(host) && (host.empty() || !std::ranges::all_of(host, in_host_name))) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the host is '", host, "'; it must be a name or an IP address, with no port"));
    }
    absl::StrAppend(&names, IsIpAddress(host) ? ",IP:" : ",DNS:", host);
  }
  return names;
}

bool AddExtension(X509* certificate, int id, const std::string& value) {
  const std::unique_ptr<X509_EXTENSION, Freer<X509_EXTENSION_free>> extension(
      X509V3_EXT_conf_nid(nullptr, nullptr, id, value.c_str()));
  return extension && X509_add_ext(certificate, extension.get(), -1);
}

std::string ContentOf(const BioPointer& memory) {
  char* bytes = nullptr;
  const size_t size = BIO_get_mem_data(memory.get(), &bytes);
  return {bytes, size};
}

absl::StatusOr<Certificate> SelfSigned(const std::string& alternative_names) {
  const KeyPointer key(EVP_EC_gen("P-256"));
  const X509Pointer owned(X509_new());
  X509* certificate = owned.get();
  const std::unique_ptr<BIGNUM, Freer<BN_free>> serial(BN_new());
  X509_NAME* name = X509_get_subject_name(certificate);
  const BioPointer chain_pem(BIO_new(BIO_s_mem()));
  const BioPointer key_pem(BIO_new(BIO_s_mem()));
  const bool made =
      key && X509_set_version(certificate, X509_VERSION_3) &&
      BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
      BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate)) &&
      // Valid since 1970, because a robot may boot without the time.
      ASN1_TIME_set(X509_getm_notBefore(certificate), 0) &&
      X509_time_adj_ex(X509_getm_notAfter(certificate), kValidDays, 0, nullptr) &&
      X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                                 reinterpret_cast<const unsigned char*>("fleetloc"), -1, -1, 0) &&
      X509_set_issuer_name(certificate, name) && X509_set_pubkey(certificate, key.get()) &&
      // Trusting it must not mean trusting its key to vouch for other hosts.
      AddExtension(certificate, NID_basic_constraints, "critical,CA:FALSE") &&
      AddExtension(certificate, NID_ext_key_usage, "serverAuth") &&
      AddExtension(certificate, NID_subject_alt_name, alternative_names) &&
      X509_sign(certificate, key.get(), EVP_sha256()) &&
      PEM_write_bio_X509(chain_pem.get(), certificate) &&
      PEM_write_bio_PrivateKey(key_pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  if (!made) return absl::InternalError("OpenSSL could not make a certificate");
  return Certificate{ContentOf(chain_pem), ContentOf(key_pem)};
}

BioPointer Reading(const std::string& pem) {
  return BioPointer(BIO_new_mem_buf(pem.data(), pem.size()));
}

X509Pointer ParseCertificate(const std::string& pem) {
  return X509Pointer(PEM_read_bio_X509(Reading(pem).get(), nullptr, nullptr, nullptr));
}

absl::Status CheckCovers(const std::filesystem::path& folder,
                         const std::vector<std::string>& hosts) {
  FLEETLOC_ASSIGN_OR_RETURN(const Certificate pem, ReadCertificate(folder));
  const X509Pointer certificate = ParseCertificate(pem.chain);
  for (const std::string& host : hosts) {
    const int covered = IsIpAddress(host)
                            ? X509_check_ip_asc(certificate.get(), host.c_str(), 0)
                            : X509_check_host(certificate.get(), host.c_str(), 0, 0, nullptr);
    if (covered == 1) continue;
    return absl::AlreadyExistsError(
        absl::StrCat((folder / kCertificateFile).string(), " exists and is not for '", host,
                     "'; delete it to make another, which every client must then be given"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status EnsureCertificate(const std::filesystem::path& folder,
                               const std::vector<std::string>& hosts) {
  FLEETLOC_ASSIGN_OR_RETURN(const std::string names, AlternativeNames(hosts));
  std::error_code error;
  if (std::filesystem::exists(folder / kCertificateFile, error)) {
    return hosts.empty() ? absl::OkStatus() : CheckCovers(folder, hosts);
  }
  FLEETLOC_ASSIGN_OR_RETURN(const Certificate certificate, SelfSigned(names));
  FLEETLOC_RETURN_IF_ERROR(ReplaceFile(folder / kKeyFile, certificate.key, 0600));
  return ReplaceFile(folder / kCertificateFile, certificate.chain, 0644);
}

absl::StatusOr<Certificate> ReadCertificate(const std::filesystem::path& folder) {
  Certificate pem;
  FLEETLOC_ASSIGN_OR_RETURN(pem.chain, ReadCredentialsFile(folder / kCertificateFile));
  FLEETLOC_ASSIGN_OR_RETURN(pem.key, ReadCredentialsFile(folder / kKeyFile));
  const auto refuse = [&](const char* file, const char* problem) {
    return absl::InvalidArgumentError(absl::StrCat((folder / file).string(), " ", problem));
  };
  const X509Pointer certificate = ParseCertificate(pem.chain);
  if (!certificate) return refuse(kCertificateFile, "is not a certificate in PEM form");
  // An empty pass phrase keeps OpenSSL from asking for one.
  char no_pass_phrase[] = "";
  const KeyPointer key(
      PEM_read_bio_PrivateKey(Reading(pem.key).get(), nullptr, nullptr, no_pass_phrase));
  if (!key) return refuse(kKeyFile, "is not an unencrypted private key in PEM form");
  if (X509_check_private_key(certificate.get(), key.get()) != 1) {
    return refuse(kKeyFile, "is not the key of the certificate beside it");
  }
  if (X509_cmp_current_time(X509_get0_notAfter(certificate.get())) < 0) {
    return refuse(kCertificateFile, "has expired");
  }
  return pem;
}

}  // namespace fleetloc::server
