package folder

import "errors"

// IsCampaign reports whether dir is marked as a campaign's folder, of whatever format.
func IsCampaign(dir string) bool {
	err := checkMarker(dir)
	return err == nil || errors.Is(err, ErrNewerFormat)
}
