// Runs oidc-provider with one client, who gets JWTs for the resource that it names.
// Arguments: the port, the algorithm, and a private key as PEM.
import { createPrivateKey } from "node:crypto";
import Provider from "oidc-provider";

const [port, alg, pem] = process.argv.slice(2);
const provider = new Provider(`http://127.0.0.1:${port}`, {
  jwks: { keys: [createPrivateKey(pem).export({ format: "jwk" })] },
  clients: [
    {
      client_id: "box",
      client_secret: "s3cret +/%&:",
      grant_types: ["client_credentials"],
      id_token_signed_response_alg: alg,
      response_types: [],
    },
  ],
  features: {
    clientCredentials: { enabled: true },
    resourceIndicators: {
      getResourceServerInfo: () => ({
        scope: "tunnel",
        accessTokenFormat: "jwt",
        jwt: { sign: { alg } },
      }),
    },
  },
});
provider.listen(Number(port), "127.0.0.1", () => console.log("provider listens"));
