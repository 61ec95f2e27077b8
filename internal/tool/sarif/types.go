package sarif

// These are the parts of SARIF 2.1.0 that a log of findings uses.

type log struct {
	Schema  string `json:"$schema"`
	Version string `json:"version"`
	Runs    []run  `json:"runs"`
}

type run struct {
	Tool struct {
		Driver driver `json:"driver"`
	} `json:"tool"`
	Bases   map[string]artifact `json:"originalUriBaseIds"`
	Results []result            `json:"results"`
}

type driver struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	Rules   []rule `json:"rules"`
}

type rule struct {
	ID              string         `json:"id"`
	Description     message        `json:"shortDescription"`
	FullDescription message        `json:"fullDescription"`
	Help            message        `json:"help"`
	Properties      ruleProperties `json:"properties"`
}

// Code scanning shows a severity only for a rule with the tag "security".
type ruleProperties struct {
	Tags     []string `json:"tags"`
	Severity string   `json:"security-severity"`
}

type message struct {
	Text string `json:"text"`
}

type result struct {
	RuleID       string            `json:"ruleId"`
	RuleIndex    int               `json:"ruleIndex"`
	Level        string            `json:"level"`
	Message      message           `json:"message"`
	Locations    []location        `json:"locations"`
	Stacks       []stack           `json:"stacks,omitempty"`
	Flows        []codeFlow        `json:"codeFlows,omitempty"`
	Fingerprints map[string]string `json:"partialFingerprints"`
	Occurrences  int64             `json:"occurrenceCount"`
	Attachments  []attachment      `json:"attachments"`
	Suppressions []suppression     `json:"suppressions,omitempty"`
	Properties   properties        `json:"properties"`
}

type properties struct {
	ID   string  `json:"id"`
	Rate float64 `json:"rate"`
}

type location struct {
	Physical *physical `json:"physicalLocation,omitempty"`
	Logical  []logical `json:"logicalLocations,omitempty"`
	Message  *message  `json:"message,omitempty"`
}

type physical struct {
	Artifact artifact `json:"artifactLocation"`
	Region   *region  `json:"region,omitempty"`
}

type artifact struct {
	URI  string `json:"uri"`
	Base string `json:"uriBaseId,omitempty"`
}

type region struct {
	StartLine int `json:"startLine"`
}

type logical struct {
	Name string `json:"fullyQualifiedName"`
	Kind string `json:"kind"`
}

type stack struct {
	Frames []frame `json:"frames"`
}

type frame struct {
	Location location `json:"location"`
	Module   string   `json:"module,omitempty"`
}

type codeFlow struct {
	Threads []threadFlow `json:"threadFlows"`
}

type threadFlow struct {
	Steps []step `json:"locations"`
}

type step struct {
	Location location `json:"location"`
	Depth    int      `json:"nestingLevel"`
}

type attachment struct {
	Description message  `json:"description"`
	Artifact    artifact `json:"artifactLocation"`
}

type suppression struct {
	Kind          string `json:"kind"`
	Justification string `json:"justification"`
}
