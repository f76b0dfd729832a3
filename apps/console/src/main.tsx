import { render } from "preact";
import "./style/index.css";

render(<h1>Heddle</h1>, document.body);
