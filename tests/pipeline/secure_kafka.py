"""A broker that takes only TLS with SCRAM, and that creates a topic on first use, as a stock one does."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from scripts.servers import Kafka, free_port


def certificate(name, issuer=None):
    """A key and its certificate: an authority's, or with `issuer` one for 127.0.0.1."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    signer, signer_name = (issuer[0], issuer[1].subject) if issuer else (key, subject)
    builder = x509.CertificateBuilder(
        signer_name, subject, key.public_key(), x509.random_serial_number(), now - timedelta(1), now + timedelta(1)
    ).add_extension(x509.BasicConstraints(ca=not issuer, path_length=None), critical=True)
    if issuer:
        builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
    return key, builder.sign(signer, hashes.SHA256())


class SecureKafka(Kafka):
    def __init__(self, folder):
        super().__init__(folder)
        authority = certificate("ours")
        key, signed = certificate("broker", authority)
        self.ca = self._write("ca.pem", authority[1].public_bytes(Encoding.PEM).decode())
        self.other_ca = self._write("other-ca.pem", certificate("theirs")[1].public_bytes(Encoding.PEM).decode())
        private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        self._store = self._write("broker.pem", (private + signed.public_bytes(Encoding.PEM)).decode())

    def settings(self):
        return super().settings() | {
            "KAFKA_SECURITY_PROTOCOL": "SASL_SSL",
            "KAFKA_SASL_MECHANISM": "SCRAM-SHA-512",
            "KAFKA_SASL_USERNAME": "mileage",
            "KAFKA_SASL_PASSWORD": self.password,
            "KAFKA_SSL_CA_LOCATION": self.ca,
        }

    def _properties(self, controller):
        login = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
        return [
            f"listeners=SASL_SSL://127.0.0.1:{self.port},PLAINTEXT://127.0.0.1:{free_port()},CONTROLLER://{controller}",
            "listener.security.protocol.map=SASL_SSL:SASL_SSL,PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
            "sasl.enabled.mechanisms=SCRAM-SHA-512",
            f"listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config={login}",
            "ssl.keystore.type=PEM",
            f"ssl.keystore.location={self._store}",
        ]

    def _format_options(self):
        return ["--add-scram", f"SCRAM-SHA-512=[name=mileage,password={self.password}]"]
