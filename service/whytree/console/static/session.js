import { api, onSubmit } from "./core.js";

const signIn = document.getElementById("sign-in");
if (signIn) {
  onSubmit(signIn, async () => {
    await api("POST", "/console/sign-in", signIn.elements.key.value);
    location.assign(signIn.dataset.onward);
  });
}

const signOut = document.getElementById("sign-out");
if (signOut) {
  onSubmit(signOut, async () => {
    await api("POST", "/console/sign-out");
    location.assign("/console/sign-in");
  });
}
