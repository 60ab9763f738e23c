// `clickprint extension build` replaces these values with a deployment's.
export default {
  origin: "http://127.0.0.1:8000",
  name: "Clickprint",
};
