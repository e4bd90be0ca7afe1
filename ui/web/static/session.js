// When the session has ended: to the login page, and afterwards back to the same study.

import { tabStore } from "./stores.js";

const PLACE = "return-to";

/** `mayLeave` is false while text is unsaved. The editor's own alert then says what is wrong. */
export function watchSession(mayLeave) {
  const place = tabStore.getItem(PLACE);
  tabStore.removeItem(PLACE);
  if (place && !location.hash) history.replaceState(null, "", place);
  const send = window.fetch;
  window.fetch = async (...request) => {
    const response = await send(...request);
    if (response.status === 401 && mayLeave()) {
      tabStore.setItem(PLACE, location.hash);
      location.assign("/login");
    }
    return response;
  };
  // The login page announces itself, as after a logout in another tab. Any request then shows whether this one has ended too.
  new BroadcastChannel("login").onmessage = () => fetch("/gradio_api/app_id");
}
